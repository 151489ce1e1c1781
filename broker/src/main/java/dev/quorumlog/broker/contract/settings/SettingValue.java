package dev.quorumlog.broker.contract.settings;

/** A value in force. It is empty for a setting that is unset and has no fixed default. */
public record SettingValue(String name, String value, Source source, String description) {}
