/**
 * A replicated map of rows, on which the controller and the group coordinators are built. Pure;
 * runs on the node's loop.
 */
@NullMarked
package dev.quorumlog.broker.core.table;

import org.jspecify.annotations.NullMarked;
