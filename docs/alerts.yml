# Prometheus alert rules. They expect one scrape job for each cluster, named quorumlog or quorumlog-*.
groups:
  - name: quorumlog
    rules:
      - alert: QuorumlogBrokerNotScraped
        expr: up{job=~"quorumlog.*"} == 0
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} does not answer."
      - alert: QuorumlogNoController
        expr: max by (job) (quorumlog_has_controller) == 0
        for: 30s
        labels:
          severity: critical
        annotations:
          summary: "The controller has no majority. Run quorumlog cluster doctor."
      - alert: QuorumlogPartitionsOffline
        expr: max by (job) (quorumlog_offline_partitions + quorumlog_offline_offset_partitions) > 0
        for: 30s
        labels:
          severity: critical
        annotations:
          summary: "{{ $value }} partitions have no leader. Run quorumlog cluster doctor."
      - alert: QuorumlogUnderMinimum
        expr: max by (job) (quorumlog_under_min_isr_partitions) > 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $value }} partitions refuse acks=all. Run quorumlog cluster doctor."
      - alert: QuorumlogUnderReplicated
        expr: max by (job) (quorumlog_under_replicated_partitions) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} partitions lack a copy."
      - alert: QuorumlogNodeDown
        expr: max by (job, node) (quorumlog_node_up) == 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "Node {{ $labels.node }} is down."
      - alert: QuorumlogUncleanElection
        expr: max by (job) (quorumlog_unclean_elections) > max by (job) (quorumlog_unclean_elections offset 15m)
        labels:
          severity: critical
        annotations:
          summary: "A quorum was overridden. Run quorumlog partition losses."
      - alert: QuorumlogRecordsLost
        expr: max by (job) (quorumlog_lost_records) > max by (job) (quorumlog_lost_records offset 15m)
        labels:
          severity: critical
        annotations:
          summary: "An override discarded records. quorumlog partition losses --export saves them."
      - alert: QuorumlogDiskFull
        expr: max by (job, node) (quorumlog_node_disk_full) == 1
        labels:
          severity: critical
        annotations:
          summary: "The disk of node {{ $labels.node }} is full, so produce is refused."
      - alert: QuorumlogDiskFilling
        expr: min by (job, node) (quorumlog_node_disk_free_bytes / quorumlog_node_disk_size_bytes) < 0.15
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Node {{ $labels.node }} has {{ $value | humanizePercentage }} of its disk free."
      - alert: QuorumlogDiskStuck
        expr: quorumlog_disk_stuck == 1
        for: 30s
        labels:
          severity: critical
        annotations:
          summary: "A write to the disk of {{ $labels.instance }} hangs."
      - alert: QuorumlogDamageUnrepaired
        expr: max by (job, node) (quorumlog_node_damage_unrepaired + quorumlog_node_scrub_unreadable) > 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "Node {{ $labels.node }} has damage that is not repaired. Run quorumlog cluster doctor."
      - alert: QuorumlogDamageFound
        # The totals start again with the node, and may be above zero by its first scrape.
        expr: >
          max by (job, node) (quorumlog_node_damage_found_total + quorumlog_node_file_repairs_total) > 0
          unless max by (job, node) (quorumlog_node_damage_found_total + quorumlog_node_file_repairs_total)
          == max by (job, node) (quorumlog_node_damage_found_total offset 1h + quorumlog_node_file_repairs_total offset 1h)
        labels:
          severity: warning
        annotations:
          summary: "Node {{ $labels.node }} has found damage in the last hour. Its disk may be failing."
      - alert: QuorumlogScrubOverdue
        expr: min by (job, node) (quorumlog_node_scrub_age_seconds) > 7 * 86400
        labels:
          severity: warning
        annotations:
          summary: "The last whole scrub of node {{ $labels.node }} ended {{ $value | humanizeDuration }} ago."
      - alert: QuorumlogNeverScrubbed
        expr: max by (job, node) (quorumlog_node_up) unless max by (job, node) (quorumlog_node_scrub_age_seconds)
        for: 7d
        labels:
          severity: warning
        annotations:
          summary: "Node {{ $labels.node }} has not finished a scrub. Raise scrub.bytes.per.second."
      - alert: QuorumlogCertificateEnding
        expr: min by (job, node) (quorumlog_node_certificate_remaining_seconds) < 21 * 86400
        labels:
          severity: warning
        annotations:
          summary: "A certificate of node {{ $labels.node }} ends in {{ $value | humanizeDuration }}."
      - alert: QuorumlogKeysUnusable
        expr: max by (job, node) (quorumlog_node_keys_unusable) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Node {{ $labels.node }} cannot use its changed key or trust store, and could not restart."
      - alert: QuorumlogSlowFsync
        expr: histogram_quantile(0.99, rate(quorumlog_fsync_seconds_bucket[5m])) > 0.25
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The slowest 1% of syncs on {{ $labels.instance }} take over 250 ms."
      - alert: QuorumlogTransactionHoldsReaders
        expr: max by (job) (quorumlog_transaction_oldest_seconds) > 120
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "A transaction has held readers back for {{ $value | humanizeDuration }}. quorumlog cluster doctor names it."
      - alert: QuorumlogDeadLettersStuck
        expr: max by (job, group) (min_over_time(quorumlog_share_unwritten_dead_letters[5m])) > 0
        labels:
          severity: warning
        annotations:
          summary: "Share group {{ $labels.group }} cannot write its dead letters. quorumlog cluster doctor says why."
      - alert: QuorumlogGroupFallingBehind
        expr: max by (job, group, topic) (quorumlog_group_lag) > 10000 and max by (job, group, topic) (deriv(quorumlog_group_lag[10m])) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "Group {{ $labels.group }} is {{ $value }} behind on {{ $labels.topic }}, and losing ground."
