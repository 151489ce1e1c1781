/**
 * {@code mirror}: follows another cluster at the same offsets, proves the copy, and promotes it.
 */
@NullMarked
package dev.quorumlog.admin.mirror;

import org.jspecify.annotations.NullMarked;
