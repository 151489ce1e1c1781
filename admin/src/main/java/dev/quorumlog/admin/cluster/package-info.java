/** {@code cluster} and {@code broker}: the state and the members of a running cluster. */
@NullMarked
package dev.quorumlog.admin.cluster;

import org.jspecify.annotations.NullMarked;
