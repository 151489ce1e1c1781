/** {@code local}: a cluster on 127.0.0.1, with one process and one directory a node. */
@NullMarked
package dev.quorumlog.admin.local;

import org.jspecify.annotations.NullMarked;
