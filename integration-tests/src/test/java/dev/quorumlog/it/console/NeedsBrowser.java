package dev.quorumlog.it.console;

import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

@Retention(RetentionPolicy.RUNTIME)
@EnabledIfSystemProperty(
    named = "browser",
    matches = ".*",
    disabledReason = "It needs chromium and chromedriver. Add -Dbrowser.")
@interface NeedsBrowser {}
