/** Requests, responses and their JSON, and the table that leads from one to the other. */
@NullMarked
package dev.quorumlog.broker.transport.http.route;

import org.jspecify.annotations.NullMarked;
