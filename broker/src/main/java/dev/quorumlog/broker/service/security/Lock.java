package dev.quorumlog.broker.service.security;

import io.netty.handler.ssl.SslContext;
import org.jspecify.annotations.Nullable;

/**
 * What one listener asks of its clients.
 *
 * @param tls null for plaintext
 * @param signIns null if nobody signs in or shows a certificate, so that every caller is ANONYMOUS
 */
public record Lock(@Nullable SslContext tls, @Nullable SignIns signIns) {}
