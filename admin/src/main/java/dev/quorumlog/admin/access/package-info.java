/** {@code user} and {@code acl}: who may connect, and what they may do. */
@NullMarked
package dev.quorumlog.admin.access;

import org.jspecify.annotations.NullMarked;
