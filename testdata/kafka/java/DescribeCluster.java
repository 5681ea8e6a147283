import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.security.MessageDigest;
import java.time.Duration;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.TreeSet;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.GroupListing;
import org.apache.kafka.clients.admin.ListTopicsOptions;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.TopicPartitionInfo;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/**
 * Prints as JSON what the admin client and a read_committed consumer see. It writes nothing.
 *
 * <p>Arguments: ADDRESS TRANSACTIONAL_TOPIC...
 */
public class DescribeCluster {
  final Admin admin;
  final ObjectNode view = JsonNodeFactory.instance.objectNode();
  final ObjectNode topics = view.putObject("topics");
  final ObjectNode groups = view.putObject("groups");
  final ArrayNode openTransactions = view.putArray("open_transactions");
  final ObjectNode readCommitted = view.putObject("read_committed");

  DescribeCluster(Admin admin) {
    this.admin = admin;
  }

  public static void main(String[] args) throws Exception {
    String address = args[0];
    List<String> transactionalTopics = List.of(args).subList(1, args.length);
    try (Admin admin = Admin.create(Map.of("bootstrap.servers", address))) {
      DescribeCluster cluster = new DescribeCluster(admin);
      var names = admin.listTopics(new ListTopicsOptions().listInternal(true)).names().get();
      var topics = new TreeMap<>(admin.describeTopics(names).allTopicNames().get());
      for (TopicDescription topic : topics.values()) {
        cluster.addTopic(topic);
        for (TopicPartitionInfo info : topic.partitions()) {
          TopicPartition partition = new TopicPartition(topic.name(), info.partition());
          cluster.addOpenTransactions(partition);
          if (transactionalTopics.contains(topic.name())) {
            cluster.addReadCommitted(address, partition);
          }
        }
      }
      var groups = admin.listGroups().all().get().stream().map(GroupListing::groupId).toList();
      for (String group : new TreeSet<>(groups)) {
        cluster.addGroup(group);
      }
      System.out.println(cluster.view);
    }
  }

  void addTopic(TopicDescription description) throws Exception {
    ObjectNode topic = topics.putObject(description.name());
    topic.put("id", description.topicId().toString());
    overrides(description.name()).forEach(topic.putObject("configs")::put);
    ArrayNode partitions = topic.putArray("partitions");
    for (TopicPartitionInfo info : description.partitions()) {
      TopicPartition partition = new TopicPartition(description.name(), info.partition());
      ObjectNode entry = partitions.addObject();
      entry.put("partition", info.partition()).put("leader", info.leader().id());
      ArrayNode replicas = entry.putArray("replicas");
      info.replicas().forEach(node -> replicas.add(node.id()));
      ArrayNode isr = entry.putArray("isr");
      info.isr().forEach(node -> isr.add(node.id()));
      entry.put("log_start_offset", offset(partition, OffsetSpec.earliest()));
      entry.put("end_offset", offset(partition, OffsetSpec.latest()));
    }
  }

  Map<String, String> overrides(String topic) throws Exception {
    ConfigResource resource = new ConfigResource(ConfigResource.Type.TOPIC, topic);
    Map<String, String> overrides = new TreeMap<>();
    for (var entry : admin.describeConfigs(List.of(resource)).all().get().get(resource).entries()) {
      if (entry.source() == ConfigEntry.ConfigSource.DYNAMIC_TOPIC_CONFIG) {
        overrides.put(entry.name(), entry.value());
      }
    }
    return overrides;
  }

  void addOpenTransactions(TopicPartition partition) throws Exception {
    var state = admin.describeProducers(List.of(partition)).partitionResult(partition).get();
    for (var producer : state.activeProducers()) {
      if (producer.currentTransactionStartOffset().isPresent()) {
        identify(openTransactions.addObject(), partition)
            .put("producer_id", producer.producerId())
            .put("first_offset", producer.currentTransactionStartOffset().getAsLong());
      }
    }
  }

  void addGroup(String group) throws Exception {
    Map<TopicPartition, OffsetAndMetadata> commits =
        new TreeMap<>(
            Comparator.comparing(TopicPartition::topic).thenComparing(TopicPartition::partition));
    commits.putAll(admin.listConsumerGroupOffsets(group).partitionsToOffsetAndMetadata().get());
    ArrayNode entries = groups.putArray(group);
    for (var commit : commits.entrySet()) {
      long committed = commit.getValue().offset();
      long end = offset(commit.getKey(), OffsetSpec.latest());
      identify(entries.addObject(), commit.getKey())
          .put("offset", committed)
          .put("log_end_offset", end)
          .put("lag", end - committed);
    }
  }

  void addReadCommitted(String address, TopicPartition partition) throws Exception {
    Map<String, Object> settings =
        Map.of("bootstrap.servers", address, "isolation.level", "read_committed");
    MessageDigest digest = MessageDigest.getInstance("SHA-256");
    int records = 0;
    try (var consumer =
        new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
      consumer.assign(List.of(partition));
      consumer.seekToBeginning(List.of(partition));
      long lastStableOffset = consumer.endOffsets(List.of(partition)).get(partition);
      while (consumer.position(partition) < lastStableOffset) {
        for (var record : consumer.poll(Duration.ofMillis(100))) {
          String line =
              "%d\t%d\t%s\t%s\n"
                  .formatted(
                      record.offset(), record.timestamp(), hex(record.key()), hex(record.value()));
          digest.update(line.getBytes(UTF_8));
          records++;
        }
      }
    }
    readCommitted
        .putObject(partition.toString())
        .put("records", records)
        .put("sha256", hex(digest.digest()));
  }

  long offset(TopicPartition partition, OffsetSpec spec) throws Exception {
    return admin.listOffsets(Map.of(partition, spec)).partitionResult(partition).get().offset();
  }

  static ObjectNode identify(ObjectNode entry, TopicPartition partition) {
    return entry.put("topic", partition.topic()).put("partition", partition.partition());
  }

  static String hex(byte[] bytes) {
    return bytes == null ? "-" : HexFormat.of().formatHex(bytes);
  }
}
