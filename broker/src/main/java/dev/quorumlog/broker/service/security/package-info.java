/**
 * Keys, passwords and who holds which rights. Thread-safe; passwords are hashed on threads of its
 * own. The cryptography is the JDK's. A call's definition says which right it needs.
 */
@NullMarked
package dev.quorumlog.broker.service.security;

import org.jspecify.annotations.NullMarked;
