import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.StringReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.TimeUnit;
import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.utils.Time;

/**
 * Starts a broker on each of several properties files in turn. It reads partition 0 of each topic
 * at both isolation levels, appends a record, stops the broker and prints one JSON line.
 *
 * <p>Arguments: TOPIC,TOPIC... PROPERTIES...
 */
public class BootAndConsume {
  static final Duration PATIENCE = Duration.ofSeconds(60);

  public static void main(String[] args) throws Exception {
    List<TopicPartition> partitions =
        Arrays.stream(args[0].split(",")).map(topic -> new TopicPartition(topic, 0)).toList();
    for (String file : List.of(args).subList(1, args.length)) {
      ObjectNode outcome = JsonNodeFactory.instance.objectNode();
      Properties settings = new Properties();
      settings.load(new StringReader(Files.readString(Path.of(file))));
      String address = settings.getProperty("advertised.listeners").replace("PLAINTEXT://", "");
      KafkaRaftServer server = null;
      try {
        server = new KafkaRaftServer(KafkaConfig.fromProps(settings, false), Time.SYSTEM);
        server.startup();
        awaitRetention(settings);
        for (String isolation : List.of("read_uncommitted", "read_committed")) {
          consume(address, partitions, isolation, outcome.putObject(isolation));
        }
        append(address, partitions, outcome.putObject("appended_at"));
      } catch (Exception failure) {
        outcome.put("failure", failure.toString());
      } finally {
        if (server != null) {
          server.shutdown();
          server.awaitShutdown();
        }
      }
      System.out.println(outcome);
    }
    System.exit(0);
  }

  /** A wrong time index costs records only once retention has looked at it. */
  static void awaitRetention(Properties settings) throws InterruptedException {
    Thread.sleep(2 * Long.parseLong(settings.getProperty("log.initial.task.delay.ms", "0")));
  }

  static void consume(
      String address, List<TopicPartition> partitions, String isolation, ObjectNode read)
      throws Exception {
    Map<String, Object> settings = new HashMap<>(client(address));
    settings.put("isolation.level", isolation);
    settings.put("auto.offset.reset", "none");
    settings.put("fetch.max.wait.ms", 10);
    // Small fetches make the broker look offsets up in its indexes.
    settings.put("max.partition.fetch.bytes", 6000);
    var bytes = new ByteArrayDeserializer();
    try (var consumer = new KafkaConsumer<>(settings, bytes, bytes)) {
      consumer.assign(partitions);
      consumer.beginningOffsets(partitions).forEach(consumer::seek);
      Map<TopicPartition, Long> ends = consumer.endOffsets(partitions);
      partitions.forEach(partition -> read.putObject(partition.topic()));
      long deadline = System.nanoTime() + PATIENCE.toNanos();
      while (partitions.stream().anyMatch(one -> consumer.position(one) < ends.get(one))) {
        if (System.nanoTime() > deadline) {
          throw new IllegalStateException("a " + isolation + " consumer is stuck");
        }
        for (var record : consumer.poll(Duration.ofMillis(20))) {
          ObjectNode records = (ObjectNode) read.get(record.topic());
          if (records.replace(Long.toString(record.offset()), records.textNode(digest(record)))
              != null) {
            throw new IllegalStateException("offset " + record.offset() + " was served twice");
          }
        }
      }
    }
  }

  static String digest(ConsumerRecord<byte[], byte[]> record) throws Exception {
    String content =
        record.timestamp()
            + Arrays.toString(record.key())
            + Arrays.toString(record.value())
            + Arrays.toString(record.headers().toArray());
    byte[] hash = MessageDigest.getInstance("SHA-256").digest(content.getBytes(UTF_8));
    return HexFormat.of().formatHex(hash, 0, 8);
  }

  static void append(String address, List<TopicPartition> partitions, ObjectNode offsets)
      throws Exception {
    var bytes = new ByteArraySerializer();
    try (var producer = new KafkaProducer<>(client(address), bytes, bytes)) {
      for (TopicPartition partition : partitions) {
        if (!partition.topic().startsWith("__")) {
          byte[] text = "after the repair".getBytes(UTF_8);
          var sent = producer.send(new ProducerRecord<>(partition.topic(), 0, text, text));
          offsets.put(partition.topic(), sent.get(PATIENCE.toSeconds(), TimeUnit.SECONDS).offset());
        }
      }
    }
  }

  static Map<String, Object> client(String address) {
    return Map.of(
        "bootstrap.servers", address, "retry.backoff.ms", 10, "enable.metrics.push", false);
  }
}
