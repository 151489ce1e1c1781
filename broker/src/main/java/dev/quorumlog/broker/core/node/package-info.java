/**
 * Puts one node together and routes its inputs. Pure; one thread, the node's loop, runs all of it.
 */
@NullMarked
package dev.quorumlog.broker.core.node;

import org.jspecify.annotations.NullMarked;
