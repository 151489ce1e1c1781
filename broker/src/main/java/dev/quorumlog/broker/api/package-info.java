/** What every door calls, from any thread. A rule lives here or below; a door only translates. */
@NullMarked
package dev.quorumlog.broker.api;

import org.jspecify.annotations.NullMarked;
