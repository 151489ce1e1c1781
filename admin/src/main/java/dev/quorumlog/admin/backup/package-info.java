/** {@code backup}: a cluster's topics, offsets and users as files, and back. */
@NullMarked
package dev.quorumlog.admin.backup;

import org.jspecify.annotations.NullMarked;
