/**
 * Decides changes to the cluster's metadata, on the node that leads the controller's group. Pure;
 * runs on the node's loop.
 */
@NullMarked
package dev.quorumlog.broker.core.controller;

import org.jspecify.annotations.NullMarked;
