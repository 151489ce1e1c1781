/** {@code bench}: a timed load on a topic. */
@NullMarked
package dev.quorumlog.admin.bench;

import org.jspecify.annotations.NullMarked;
