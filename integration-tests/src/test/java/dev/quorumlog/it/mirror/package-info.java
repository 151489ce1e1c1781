/** Mirrors and backups: logs that are copied to the same offsets elsewhere. */
package dev.quorumlog.it.mirror;
