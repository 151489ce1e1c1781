package dev.quorumlog.broker.transport.http;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.quorumlog.broker.contract.settings.TestSettings;
import io.netty.handler.codec.http.DefaultHttpRequest;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpVersion;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SitesTest {
  private final Sites sites = new Sites(List.of("Broker-1.example"), true);

  @ParameterizedTest
  @CsvSource({
    "localhost:9292, true",
    "127.0.0.1, true",
    "10.1.2.3:80, true",
    "[::1]:9292, true",
    "broker-1.EXAMPLE.:8080, true",
    "other.example:9292, false",
    "localhost.other.example, false",
    "127.0.0.1.other.example, false",
    "localhost:9292@other.example, false",
    "[localhost, false",
    "'', false"
  })
  void anOpenListenerAnswersForAddressesAndItsOwnNames(String host, boolean answered) {
    assertThat(sites.objection(request("/topics", "Host", host)) == null).isEqualTo(answered);
  }

  @Test
  void theSettingAddsToTheListenersNamesAndTakesNoUrl() {
    var settings = new HashMap<>(Map.of("broker.id", "1", "log.dirs", "d"));
    settings.put("advertised.listeners", "HTTP://node.example:9292");
    settings.put("http.allowed.hosts", "proxy.example, other.example");
    assertThat(TestSettings.of(settings).httpHosts())
        .contains("node.example", "proxy.example", "other.example");

    settings.put("http.allowed.hosts", "http://proxy.example");
    assertThatThrownBy(() -> TestSettings.of(settings)).hasMessageContaining("whole host names");
  }

  @Test
  void anyNameDoesForALockedListenerOrWithAStar() {
    HttpRequest request = request("/topics", "Host", "other.example");

    assertThat(new Sites(List.of(), false).objection(request)).isNull();
    assertThat(new Sites(List.of("*"), true).objection(request)).isNull();
  }

  @ParameterizedTest
  @CsvSource({
    "/consumers/g, Sec-Fetch-Site, cross-site, false",
    "/consumers/g, Sec-Fetch-Site, same-site, false",
    "/consumers/g, Sec-Fetch-Site, same-origin, true",
    "/consumers/g, Origin, http://other.example, false",
    "/consumers/g, Origin, http://localhost:3000, false",
    "/consumers/g, Origin, null, false",
    "/consumers/g, Origin, http://localhost:9292, true",
    "/metrics?partitions=true, Sec-Fetch-Site, cross-site, true"
  })
  void anotherSiteMayOnlyLinkToPages(String path, String header, String value, boolean answered) {
    HttpRequest request = request(path, "Host", "localhost:9292");
    request.headers().add(header, value);

    assertThat(sites.objection(request) == null).isEqualTo(answered);
  }

  private static HttpRequest request(String path, String header, String value) {
    var request = new DefaultHttpRequest(HttpVersion.HTTP_1_1, HttpMethod.GET, path);
    request.headers().add(header, value);
    return request;
  }
}
