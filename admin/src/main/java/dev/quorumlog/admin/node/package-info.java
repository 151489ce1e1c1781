/** {@code broker run} and {@code cluster init}, which run the broker's code in this process. */
@NullMarked
package dev.quorumlog.admin.node;

import org.jspecify.annotations.NullMarked;
