/** {@code transaction}: transactional ids and what they have open. */
@NullMarked
package dev.quorumlog.admin.transaction;

import org.jspecify.annotations.NullMarked;
