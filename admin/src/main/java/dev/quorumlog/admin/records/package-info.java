/** {@code produce} and {@code consume}: records as lines of text or JSON. */
@NullMarked
package dev.quorumlog.admin.records;

import org.jspecify.annotations.NullMarked;
