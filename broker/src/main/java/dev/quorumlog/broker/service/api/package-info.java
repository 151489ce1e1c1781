/**
 * What every listener calls, from any thread. A rule lives here or below; a listener only
 * translates.
 */
@NullMarked
package dev.quorumlog.broker.service.api;

import org.jspecify.annotations.NullMarked;
