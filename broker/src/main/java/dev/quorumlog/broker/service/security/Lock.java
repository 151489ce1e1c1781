package dev.quorumlog.broker.service.security;

import io.netty.handler.ssl.SslContext;
import org.jspecify.annotations.Nullable;

/**
 * What one listener asks of its clients.
 *
 * @param tls null for plaintext
 * @param passwords null if nobody signs in, so that every caller is ANONYMOUS
 */
public record Lock(@Nullable SslContext tls, @Nullable Passwords passwords) {}
