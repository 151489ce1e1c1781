/** {@code topic} and {@code partition}. */
@NullMarked
package dev.quorumlog.admin.topic;

import org.jspecify.annotations.NullMarked;
