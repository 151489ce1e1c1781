/** The promises of docs/concepts/durability.md, each shown on real processes. */
package dev.quorumlog.it.durability;
