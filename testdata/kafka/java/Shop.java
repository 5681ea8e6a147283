import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Future;
import java.util.function.Supplier;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * The traffic of a small shop during one of two broker runs.
 *
 * <p>Arguments: ADDRESS first|second NAME_OF_THE_SEGMENT_SIZE_CONFIG
 */
public class Shop {
  static final List<String> PRODUCTS =
      List.of("teapot", "kettle", "mug", "strainer", "tray", "caddy", "cosy", "saucer");
  static final Duration RUN_LENGTH = Duration.ofMinutes(10);

  /** Inside the second segment: one segment goes, and the next keeps deleted records. */
  static final long AUDIT_LOG_START = 130;

  final String address;
  final int run;
  final Random random;
  final long runStart;

  Shop(String address, int run) {
    this.address = address;
    this.run = run;
    random = new Random(run);
    runStart = System.currentTimeMillis() - (2 - run) * RUN_LENGTH.toMillis();
  }

  public static void main(String[] args) throws Exception {
    boolean isFirstRun = args[1].equals("first");
    Shop shop = new Shop(args[0], isFirstRun ? 0 : 1);
    try (Admin admin = Admin.create(Map.of("bootstrap.servers", shop.address))) {
      if (isFirstRun) {
        createTopics(admin, args[2]);
      }
      shop.writeOrders();
      shop.writePayments();
      shop.writeClicks();
      shop.writeProfiles();
      shop.writeAudit();
      shop.billOrders();
      if (!isFirstRun) {
        var oldEntries = RecordsToDelete.beforeOffset(AUDIT_LOG_START);
        admin.deleteRecords(Map.of(new TopicPartition("audit", 0), oldEntries)).all().get();
      }
    }
  }

  static void createTopics(Admin admin, String segmentBytes) throws Exception {
    var topics =
        List.of(
            topic("orders", 2, Map.of(segmentBytes, "32768")),
            topic("payments", 1, Map.of(segmentBytes, "16384")),
            topic("clicks", 1, Map.of(segmentBytes, "16384")),
            topic("profiles", 1, Map.of(segmentBytes, "8192", "cleanup.policy", "compact")),
            topic("audit", 1, Map.of(segmentBytes, "8192")));
    admin.createTopics(topics).all().get();
  }

  static NewTopic topic(String name, int partitions, Map<String, String> configs) {
    return new NewTopic(name, partitions, (short) 1).configs(configs);
  }

  void writeOrders() throws Exception {
    int batches = 104;
    int[] nextOrder = {10_000 * (run + 1)};
    try (var producer = producer(Map.of())) {
      for (int batch = 0; batch < batches; batch++) {
        int partition = batch % 2;
        long time = timeOf(batch, batches);
        int[] delay = {0};
        sendBatch(
            producer,
            random.nextInt(5, 11),
            () -> order(partition, nextOrder[0]++, time + (delay[0] += random.nextInt(500))));
      }
    }
  }

  ProducerRecord<String, String> order(int partition, int number, long time) {
    String value =
        """
        {"order":%d,"customer":"%s","product":"%s","quantity":%d,"total_cents":%d}"""
            .formatted(number, customer(), product(), random.nextInt(1, 5), cents());
    var record = new ProducerRecord<>("orders", partition, time, "order-" + number, value);
    record.headers().add("trace", "%016x".formatted(random.nextLong()).getBytes(UTF_8));
    return record;
  }

  /** One till always has a transaction open, so transactions straddle every segment roll. */
  void writePayments() throws Exception {
    try (var till1 = producer(Map.of("transactional.id", "till-1"));
        var till2 = producer(Map.of("transactional.id", "till-2"))) {
      var tills = List.of(till1, till2);
      tills.forEach(KafkaProducer::initTransactions);
      int transactions = 26;
      for (int next = 0; next <= transactions; next++) {
        if (next < transactions) {
          tills.get(next % 2).beginTransaction();
          sendPayments(tills.get(next % 2), next);
        }
        if (next > 0) {
          finishPayments(tills.get((next - 1) % 2), next - 1);
        }
      }
    }
  }

  void finishPayments(KafkaProducer<String, String> till, int transaction) throws Exception {
    sendPayments(till, transaction);
    if (isDeclined(transaction)) {
      till.abortTransaction();
    } else {
      till.commitTransaction();
    }
  }

  void sendPayments(KafkaProducer<String, String> till, int transaction) throws Exception {
    String status = isDeclined(transaction) ? "declined" : "captured";
    sendBatch(
        till,
        random.nextInt(3, 7),
        () -> {
          int order = 10_000 * (run + 1) + random.nextInt(700);
          String value =
              """
              {"order":%d,"status":"%s","amount_cents":%d,"currency":"EUR"}"""
                  .formatted(order, status, cents());
          return new ProducerRecord<>("payments", "order-" + order, value);
        });
  }

  static boolean isDeclined(int transaction) {
    return transaction % 5 == 2;
  }

  void writeClicks() throws Exception {
    List<String> codecs = List.of("gzip", "snappy", "lz4", "zstd");
    int batchesPerCodec = 6;
    int batch = 0;
    for (String codec : codecs) {
      try (var producer = producer(Map.of("compression.type", codec))) {
        for (int i = 0; i < batchesPerCodec; i++) {
          long time = timeOf(batch++, codecs.size() * batchesPerCodec);
          sendBatch(producer, random.nextInt(15, 30), () -> click(time));
        }
      }
    }
  }

  ProducerRecord<String, String> click(long time) {
    String value =
        """
        {"page":"/products/%s","dwell_ms":%d}"""
            .formatted(product(), random.nextInt(200, 9000));
    return new ProducerRecord<>("clicks", 0, time + random.nextInt(2000), customer(), value);
  }

  void writeProfiles() throws Exception {
    int batches = 40;
    try (var producer = producer(Map.of())) {
      for (int batch = 0; batch < batches; batch++) {
        long time = timeOf(batch, batches);
        sendBatch(producer, random.nextInt(5, 11), () -> profile(time));
      }
    }
  }

  ProducerRecord<String, String> profile(long time) {
    String value =
        """
        {"favourite":"%s","points":%d}"""
            .formatted(product(), random.nextInt(5000));
    boolean isTombstone = random.nextInt(8) == 0;
    return new ProducerRecord<>("profiles", 0, time, customer(), isTombstone ? null : value);
  }

  void writeAudit() throws Exception {
    int batches = 30;
    try (var producer = producer(Map.of("enable.idempotence", "false"))) {
      for (int batch = 0; batch < batches; batch++) {
        long time = timeOf(batch, batches);
        sendBatch(producer, random.nextInt(5, 11), () -> auditEntry(time));
      }
    }
  }

  ProducerRecord<String, String> auditEntry(long time) {
    String value =
        "terminal-%d changed the price of the %s from %d to %d cents"
            .formatted(random.nextInt(1, 9), product(), cents(), cents());
    return new ProducerRecord<>("audit", 0, time, null, value);
  }

  /** Joins as a classic group, and commits short of the end to leave some lag. */
  void billOrders() {
    Map<TopicPartition, Integer> lag =
        Map.of(new TopicPartition("orders", 0), 42, new TopicPartition("orders", 1), 7);
    Map<String, Object> settings =
        Map.of(
            "bootstrap.servers", address,
            "group.id", "billing",
            "group.protocol", "classic",
            "auto.offset.reset", "earliest",
            "enable.auto.commit", "false");
    try (var consumer =
        new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
      consumer.subscribe(List.of("orders"));
      while (consumer.assignment().isEmpty()) {
        consumer.poll(Duration.ofMillis(100));
      }
      Map<TopicPartition, OffsetAndMetadata> offsets = new HashMap<>();
      consumer
          .endOffsets(lag.keySet())
          .forEach((part, end) -> offsets.put(part, new OffsetAndMetadata(end - lag.get(part))));
      consumer.commitSync(offsets);
    }
  }

  KafkaProducer<String, String> producer(Map<String, String> overrides) {
    Map<String, Object> settings = new HashMap<>(overrides);
    settings.put("bootstrap.servers", address);
    // Only a flush ends a batch.
    settings.put("linger.ms", "30000");
    return new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
  }

  static void sendBatch(
      KafkaProducer<String, String> producer,
      int size,
      Supplier<ProducerRecord<String, String>> records)
      throws Exception {
    List<Future<?>> receipts = new ArrayList<>();
    for (int i = 0; i < size; i++) {
      receipts.add(producer.send(records.get()));
    }
    producer.flush();
    for (Future<?> receipt : receipts) {
      receipt.get();
    }
  }

  /** Spreads batches over the minutes that this run stands for. */
  long timeOf(int batch, int batches) {
    return runStart + RUN_LENGTH.toMillis() * batch / batches;
  }

  String customer() {
    return "customer-%03d".formatted(random.nextInt(200));
  }

  String product() {
    return PRODUCTS.get(random.nextInt(PRODUCTS.size()));
  }

  int cents() {
    return random.nextInt(2000, 10_000);
  }
}
