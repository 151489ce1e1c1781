/** {@code group}: consumer groups and their offsets. */
@NullMarked
package dev.quorumlog.admin.group;

import org.jspecify.annotations.NullMarked;
