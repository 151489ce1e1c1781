/**
 * The one table of settings, and typed views of it for a node, the cluster and a topic. Everything
 * here is immutable and pure, except {@code SettingsFile}, which reads files.
 */
@NullMarked
package dev.quorumlog.broker.contract.settings;

import org.jspecify.annotations.NullMarked;
