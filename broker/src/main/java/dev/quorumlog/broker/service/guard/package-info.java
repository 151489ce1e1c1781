/** Checks the rights of each call and audits it, on its caller's thread. */
@NullMarked
package dev.quorumlog.broker.service.guard;

import org.jspecify.annotations.NullMarked;
