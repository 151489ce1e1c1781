package dev.quorumlog.admin.backup;

import dev.quorumlog.admin.copy.Bounds;
import dev.quorumlog.admin.copy.Commit;
import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.v1.MetadataResponse;
import dev.quorumlog.v1.Setting;
import java.util.List;
import java.util.Map;

/**
 * Where a backup ends. A transaction is committed below these ends in all its partitions or none.
 *
 * @param commits by group. They were read before the ends, so a restored group skips nothing.
 */
record Cut(
    List<Setting> settings,
    MetadataResponse metadata,
    Map<String, List<Commit>> commits,
    Map<TopicPartition, Bounds> bounds) {}
