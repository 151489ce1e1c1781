/**
 * The table of metrics, Prometheus's text format, and the histograms that any thread may record
 * into. It touches nothing.
 */
@NullMarked
package dev.quorumlog.broker.service.metrics;

import org.jspecify.annotations.NullMarked;
