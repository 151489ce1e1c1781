package dev.quorumlog.broker.contract.settings;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.List;
import java.util.Optional;
import org.apache.kafka.common.security.ssl.SslPrincipalMapper;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PrincipalRulesTest {
  @ParameterizedTest
  @ValueSource(
      strings = {
        "DEFAULT",
        "RULE:^CN=(.*?),.*$/$1/,DEFAULT",
        "RULE:^CN=(.*?),OU=Service.*$/$1/L, RULE:^CN=(.*?),OU=(.*?),O=(.*)$/$1@$2/U",
        "RULE:^.*[Cc][Nn]=([a-zA-Z0-9.]*).*$/$1/L,DEFAULT",
        "RULE:^CN=(a\\/b),.*/x\\/$1/,RULE:.*/anybody/",
        "RULE:^CN=([^,]{1,3}),.*$/$1/ , DEFAULT"
      })
  void aSubjectGetsTheNameThatKafkaGivesIt(String rules) {
    for (String subject :
        List.of(
            "CN=kafka-1",
            "CN=Ann,OU=Service,O=Shop",
            "CN=bob,OU=People,O=Shop",
            "CN=a/b,O=x",
            "O=x",
            "CN=a\\,b,O=x")) {
      Optional<String> kafkas;
      try {
        kafkas = Optional.of(SslPrincipalMapper.fromRules(rules).getName(subject));
      } catch (IOException noRuleMatches) {
        kafkas = Optional.empty();
      }

      assertThat(PrincipalRules.parse(rules).userOf(subject)).as(subject).isEqualTo(kafkas);
    }
  }
}
