/** The promises of docs/durability.md, each shown on real processes. */
package dev.quorumlog.it.durability;
