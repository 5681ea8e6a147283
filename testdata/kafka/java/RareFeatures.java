import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.ScramCredentialInfo;
import org.apache.kafka.clients.admin.ScramMechanism;
import org.apache.kafka.clients.admin.UserScramCredentialUpsertion;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/**
 * Adds what the shop does not use but a reader must handle. Needs Kafka 4.1 or later.
 *
 * <p>Arguments: ADDRESS first|second BROKER_PASSWORD SCRAM_PASSWORD SCRAM_SALT SCRAM_ITERATIONS
 */
public class RareFeatures {
  final String address;
  final Admin admin;

  RareFeatures(String address, Admin admin) {
    this.address = address;
    this.admin = admin;
  }

  public static void main(String[] args) throws Exception {
    try (Admin admin = Admin.create(Map.of("bootstrap.servers", args[0]))) {
      RareFeatures features = new RareFeatures(args[0], admin);
      if (args[1].equals("first")) {
        features.createTopics();
        features.writeNumbered("scratch", 1);
        features.writeEdgeCases();
        features.storeBrokerPassword(args[2]);
        features.storeScramUser(args[3], args[4], Integer.parseInt(args[5]));
      } else {
        features.raiseMessageLimit();
        admin.deleteTopics(List.of("scratch")).all().get();
        features.commitWithConsumerProtocol();
        features.commitInTransactions();
      }
      features.writeNumbered("append-time", 4);
      features.writeNumbered("preallocated", 20);
    }
  }

  void createTopics() throws Exception {
    var topics =
        List.of(
            topic("append-time", Map.of("message.timestamp.type", "LogAppendTime")),
            topic("edge-cases", Map.of("max.message.bytes", "100000")),
            topic("preallocated", Map.of("preallocate", "true", "internal.segment.bytes", "8192")),
            topic("scratch", Map.of()));
    admin.createTopics(topics).all().get();
  }

  static NewTopic topic(String name, Map<String, String> configs) {
    return new NewTopic(name, 1, (short) 1).configs(configs);
  }

  void writeNumbered(String topic, int batches) throws Exception {
    try (var producer = producer(Map.of())) {
      for (int batch = 0; batch < batches; batch++) {
        List<ProducerRecord<byte[], byte[]>> records = new ArrayList<>();
        for (int i = 0; i < 8; i++) {
          // The producer's own times differ within a batch, which LogAppendTime must hide.
          long time = System.currentTimeMillis() - 60_000 + 1000 * i;
          byte[] value = utf8("reading %d of round %d".formatted(i, batch));
          records.add(new ProducerRecord<>(topic, 0, time, utf8("sensor-" + i), value));
        }
        sendBatch(producer, records);
      }
    }
  }

  void writeEdgeCases() throws Exception {
    byte[] empty = {};
    byte[] everyByte = new byte[256];
    IntStream.range(0, 256).forEach(i -> everyByte[i] = (byte) i);
    var withHeaders = edgeCase(utf8("headers"), utf8("repeated, null, empty and binary"));
    withHeaders
        .headers()
        .add("hop", utf8("first"))
        .add("hop", utf8("second"))
        .add("null", null)
        .add("empty", empty)
        .add("binary", new byte[] {(byte) 0xff})
        .add("", utf8("empty header key"));
    var records =
        List.of(
            edgeCase(null, utf8("null key")),
            edgeCase(empty, utf8("empty key")),
            edgeCase(utf8("null value"), null),
            edgeCase(utf8("empty value"), empty),
            edgeCase(null, null),
            edgeCase(empty, empty),
            edgeCase(new byte[] {0, (byte) 0xc3, 0x28}, everyByte),
            edgeCase(utf8("unicode"), utf8("thé, 茶, 🍵")),
            edgeCase(utf8("escapes"), utf8("\"quote\" \\ \t \r\n \033[31m \0")),
            withHeaders);
    try (var producer = producer(Map.of())) {
      sendBatch(producer, records);
    }
  }

  static ProducerRecord<byte[], byte[]> edgeCase(byte[] key, byte[] value) {
    return new ProducerRecord<>("edge-cases", key, value);
  }

  void raiseMessageLimit() throws Exception {
    var topic = new ConfigResource(ConfigResource.Type.TOPIC, "edge-cases");
    setConfig(topic, "max.message.bytes", "200000");
  }

  void storeBrokerPassword(String password) throws Exception {
    var broker = new ConfigResource(ConfigResource.Type.BROKER, "1");
    setConfig(broker, "listener.name.plaintext.ssl.keystore.password", password);
  }

  void setConfig(ConfigResource resource, String name, String value) throws Exception {
    var change = new AlterConfigOp(new ConfigEntry(name, value), AlterConfigOp.OpType.SET);
    admin.incrementalAlterConfigs(Map.of(resource, List.of(change))).all().get();
  }

  void storeScramUser(String password, String salt, int iterations) throws Exception {
    var info = new ScramCredentialInfo(ScramMechanism.SCRAM_SHA_256, iterations);
    var user = new UserScramCredentialUpsertion("shop-service", info, utf8(password), utf8(salt));
    admin.alterUserScramCredentials(List.of(user)).all().get();
  }

  void commitWithConsumerProtocol() {
    try (var consumer = joinOrders("shipping", "consumer")) {
      consumer.commitSync(ordersOffset(0, 500));
      consumer.commitSync(ordersOffset(1, 600));
    }
  }

  /** The aborted offset is the later one, so a reader that ignores markers gets it wrong. */
  void commitInTransactions() {
    try (var consumer = joinOrders("ledger", "classic");
        var producer = producer(Map.of("transactional.id", "ledger-writer"))) {
      producer.initTransactions();
      producer.beginTransaction();
      producer.sendOffsetsToTransaction(ordersOffset(0, 100), consumer.groupMetadata());
      producer.commitTransaction();
      producer.beginTransaction();
      producer.sendOffsetsToTransaction(ordersOffset(0, 200), consumer.groupMetadata());
      producer.abortTransaction();
    }
  }

  static Map<TopicPartition, OffsetAndMetadata> ordersOffset(int partition, long offset) {
    return Map.of(new TopicPartition("orders", partition), new OffsetAndMetadata(offset));
  }

  KafkaConsumer<byte[], byte[]> joinOrders(String group, String protocol) {
    Map<String, Object> settings =
        Map.of(
            "bootstrap.servers", address,
            "group.id", group,
            "group.protocol", protocol,
            "enable.auto.commit", "false");
    var consumer =
        new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer());
    consumer.subscribe(List.of("orders"));
    while (consumer.assignment().isEmpty()) {
      consumer.poll(Duration.ofMillis(100));
    }
    return consumer;
  }

  KafkaProducer<byte[], byte[]> producer(Map<String, String> overrides) {
    Map<String, Object> settings = new HashMap<>(overrides);
    settings.put("bootstrap.servers", address);
    // Only a flush ends a batch.
    settings.put("linger.ms", "30000");
    return new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer());
  }

  static void sendBatch(
      KafkaProducer<byte[], byte[]> producer, List<ProducerRecord<byte[], byte[]>> records)
      throws Exception {
    var receipts = records.stream().map(producer::send).toList();
    producer.flush();
    for (Future<?> receipt : receipts) {
      receipt.get();
    }
  }

  static byte[] utf8(String text) {
    return text.getBytes(UTF_8);
  }
}
