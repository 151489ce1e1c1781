/**
 * What every protocol shares: rights, audit, hosted consumers, the doctor and metrics. It runs off
 * the loop, and reaches the core through calls.
 */
package dev.quorumlog.broker.service;
