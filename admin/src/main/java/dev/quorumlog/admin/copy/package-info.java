/**
 * What a restore and a mirror share: filling closed topics at their source's offsets, and opening
 * them.
 */
@NullMarked
package dev.quorumlog.admin.copy;

import org.jspecify.annotations.NullMarked;
