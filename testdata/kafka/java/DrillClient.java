import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import kafka.tools.StorageTool;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.ListTopicsOptions;
import org.apache.kafka.clients.admin.NewPartitionReassignment;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.ElectionType;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Does the client work of the drills in one JVM. Each line of input is a JSON request, and is
 * answered by a line with a "result" or an "error". Only partition 0 of a topic is used, but by a
 * write that is "spread".
 */
public class DrillClient {
  static final ObjectMapper JSON = new ObjectMapper();

  final JsonNode request;

  DrillClient(JsonNode request) {
    this.request = request;
  }

  public static void main(String[] args) throws Exception {
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      Map<String, Object> reply = new HashMap<>();
      try {
        reply.put("result", new DrillClient(JSON.readTree(line)).answer());
      } catch (Exception failure) {
        reply.put("error", failure.toString());
      }
      System.out.println(JSON.writeValueAsString(reply));
    }
  }

  Object answer() throws Exception {
    return switch (text("do")) {
      case "format" -> format();
      case "write" -> write();
      case "read" -> read();
      default -> administer();
    };
  }

  Object administer() throws Exception {
    Admin admin = Admin.create(settings("default.api.timeout.ms", 20_000));
    try {
      return switch (text("do")) {
        case "create" -> create(admin);
        case "delete" -> admin.deleteTopics(topics()).all().get();
        case "configure" -> configure(admin);
        case "describe" -> describe(admin);
        case "reorder" -> reorder(admin);
        case "elect" -> elect(admin);
        case "commit" -> commit(admin);
        case "position" -> position(admin);
        case "quorum-leader" -> admin.describeMetadataQuorum().quorumInfo().get().leaderId();
        default -> throw new IllegalArgumentException(text("do"));
      };
    } finally {
      admin.close(Duration.ZERO);
    }
  }

  Object format() {
    String[] arguments = {"format", "--config", text("config"), "--cluster-id", text("cluster")};
    if (StorageTool.execute(arguments, System.err) != 0) {
      throw new IllegalStateException("cannot format for " + text("config"));
    }
    return null;
  }

  Object create(Admin admin) throws Exception {
    List<NewTopic> topics = new ArrayList<>();
    for (JsonNode topic : request.get("topics")) {
      Map<String, String> configs = new HashMap<>();
      JsonNode given = topic.get("configs");
      given.fieldNames().forEachRemaining(name -> configs.put(name, given.get(name).asText()));
      Map<Integer, List<Integer>> assignment = new HashMap<>();
      for (int number = 0; number < topic.get("partitions").asInt(); number++) {
        assignment.put(number, numbers(topic.get("replicas")));
      }
      topics.add(new NewTopic(topic.get("name").asText(), assignment).configs(configs));
    }
    return admin.createTopics(topics).all().get();
  }

  Object configure(Admin admin) throws Exception {
    var topic = new ConfigResource(ConfigResource.Type.TOPIC, text("topic"));
    var entry = new ConfigEntry(text("name"), text("value"));
    var change = new AlterConfigOp(entry, AlterConfigOp.OpType.SET);
    return admin.incrementalAlterConfigs(Map.of(topic, List.of(change))).all().get();
  }

  Object describe(Admin admin) throws Exception {
    Set<String> names = admin.listTopics(new ListTopicsOptions().listInternal(true)).names().get();
    Map<String, Object> states = new HashMap<>();
    for (var topic : admin.describeTopics(names).allTopicNames().get().values()) {
      var partition = topic.partitions().get(0);
      states.put(
          topic.name(),
          Map.of(
              "leader", partition.leader() == null ? -1 : partition.leader().id(),
              "replicas", partition.replicas().stream().map(Node::id).toList(),
              "isr", partition.isr().stream().map(Node::id).toList()));
    }
    return states;
  }

  Object reorder(Admin admin) throws Exception {
    Map<TopicPartition, Optional<NewPartitionReassignment>> orders = new HashMap<>();
    for (JsonNode topic : request.get("topics")) {
      var order = new NewPartitionReassignment(numbers(topic.get("replicas")));
      orders.put(partition(topic.get("name").asText()), Optional.of(order));
    }
    return admin.alterPartitionReassignments(orders).all().get();
  }

  /** Asks for elections. The caller sees from the leaders which of them took place. */
  Object elect(Admin admin) throws Exception {
    var partitions = Set.copyOf(topics().stream().map(DrillClient::partition).toList());
    admin.electLeaders(ElectionType.valueOf(text("kind")), partitions).partitions().get();
    return null;
  }

  Object commit(Admin admin) throws Exception {
    var offset = new OffsetAndMetadata(request.get("offset").asLong());
    var offsets = Map.of(partition(text("topic")), offset);
    return admin.alterConsumerGroupOffsets(text("group"), offsets).all().get();
  }

  Object position(Admin admin) throws Exception {
    var offsets = admin.listConsumerGroupOffsets(text("group")).partitionsToOffsetAndMetadata();
    return offsets.get().get(partition(text("topic"))).offset();
  }

  /** Writes rounds of [topic, key, value]. A round with an "end" is a transaction. */
  Object write() throws Exception {
    var settings = settings("batch.size", 1024, "linger.ms", 20);
    JsonNode given = request.path("settings");
    given.fieldNames().forEachRemaining(name -> settings.put(name, given.get(name).asText()));
    if (request.get("rounds").get(0).hasNonNull("end")) {
      settings.put("transactional.id", "drill");
    } else {
      // A new leader may refuse the first batch, and must not see a later one before the retry.
      settings.put("max.in.flight.requests.per.connection", 1);
    }
    try (var producer = producer(settings)) {
      boolean transactional = settings.containsKey("transactional.id");
      if (transactional) {
        producer.initTransactions();
      }
      for (JsonNode round : request.get("rounds")) {
        if (transactional) {
          producer.beginTransaction();
        }
        send(producer, round.get("records"));
        if (transactional && round.get("end").asText().equals("commit")) {
          producer.commitTransaction();
        } else if (transactional) {
          producer.abortTransaction();
        }
      }
    }
    return null;
  }

  void send(KafkaProducer<String, String> producer, JsonNode records) throws Exception {
    List<Future<RecordMetadata>> sent = new ArrayList<>();
    for (JsonNode record : records) {
      String topic = record.get(0).asText();
      String key = record.get(1).textValue();
      Integer number = request.path("spread").asBoolean() ? null : Integer.valueOf(0);
      sent.add(producer.send(new ProducerRecord<>(topic, number, key, record.get(2).textValue())));
    }
    producer.flush();
    for (var acknowledgement : sent) {
      acknowledgement.get();
    }
  }

  /**
   * Appends a probe to each topic and reads up to it. The probe shows that the partition takes
   * writes, that its ISR has caught up, and that nothing holds read_committed consumers back.
   */
  Object read() throws Exception {
    Map<String, Future<Object>> pending = new HashMap<>();
    ExecutorService readers = Executors.newFixedThreadPool(8);
    var settings = settings("enable.idempotence", false, "delivery.timeout.ms", 40_000);
    try (var producer = producer(settings)) {
      for (String topic : topics()) {
        var probe = producer.send(new ProducerRecord<>(topic, 0, text("probe"), "{}"));
        pending.put(topic, readers.submit(() -> readUpTo(probe, partition(topic))));
      }
      Map<String, Object> readings = new HashMap<>();
      for (var entry : pending.entrySet()) {
        readings.put(entry.getKey(), entry.getValue().get());
      }
      return readings;
    } finally {
      readers.shutdownNow();
    }
  }

  Object readUpTo(Future<RecordMetadata> probe, TopicPartition partition) throws Exception {
    List<Object> records = new ArrayList<>();
    var settings = settings("isolation.level", "read_committed", "auto.offset.reset", "earliest");
    settings.put("fetch.max.wait.ms", 50);
    long patience = request.get("patience_ms").asLong();
    try (var consumer =
        new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
      long end = probe.get().offset();
      consumer.assign(List.of(partition));
      long deadline = System.currentTimeMillis() + patience;
      while (consumer.position(partition) <= end) {
        if (System.currentTimeMillis() > deadline) {
          String stall = "stuck at offset " + consumer.position(partition) + " of " + end;
          return Map.of("records", records, "problem", stall);
        }
        for (var record : consumer.poll(Duration.ofMillis(100))) {
          deadline = System.currentTimeMillis() + patience;
          if (!text("probe").equals(record.key())) {
            records.add(Arrays.asList(record.offset(), record.key(), record.value()));
          }
        }
      }
      return Map.of("records", records);
    } catch (KafkaException | ExecutionException failure) {
      return Map.of("records", records, "problem", failure.toString());
    }
  }

  Map<String, Object> settings(Object... pairs) {
    Map<String, Object> settings = new HashMap<>();
    settings.put("bootstrap.servers", text("bootstrap"));
    settings.put("request.timeout.ms", 10_000);
    settings.put("enable.metrics.push", false);
    for (int i = 0; i < pairs.length; i += 2) {
      settings.put((String) pairs[i], pairs[i + 1]);
    }
    return settings;
  }

  static KafkaProducer<String, String> producer(Map<String, Object> settings) {
    return new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
  }

  String text(String name) {
    return request.get(name).asText();
  }

  List<String> topics() {
    List<String> topics = new ArrayList<>();
    request.get("topics").forEach(topic -> topics.add(topic.asText()));
    return topics;
  }

  static List<Integer> numbers(JsonNode array) {
    List<Integer> numbers = new ArrayList<>();
    array.forEach(number -> numbers.add(number.asInt()));
    return numbers;
  }

  static TopicPartition partition(String topic) {
    return new TopicPartition(topic, 0);
  }
}
