/**
 * What the other layers agree on: calls and refusals, settings, and the clock, disk and network
 * that a node sees. It imports none of them.
 */
package dev.quorumlog.broker.contract;
