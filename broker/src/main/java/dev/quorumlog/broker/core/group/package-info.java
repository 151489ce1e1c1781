/**
 * Groups, whether a member assigns or the coordinator does, and their committed offsets, kept in a
 * replicated table. Pure; runs on the node's loop, and touches only its table and its context.
 */
@NullMarked
package dev.quorumlog.broker.core.group;

import org.jspecify.annotations.NullMarked;
