/**
 * All that a node knows of the world: a clock, a network and a disk. The runtime and the simulator
 * each implement them.
 */
@NullMarked
package dev.quorumlog.broker.contract.env;

import org.jspecify.annotations.NullMarked;
