import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Future;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * One release's share of the upgraded log dir. Keeps to Java 8 and the client API of Kafka 0.9.
 *
 * <p>Arguments: ADDRESS VERSION
 */
public class UpgradeEra {
  static final List<String> CODECS = Arrays.asList("none", "gzip", "snappy", "lz4");
  static final int BATCH_SIZE = 10;

  final String address;
  final String version;
  final Random random;

  UpgradeEra(String address, String version) {
    this.address = address;
    this.version = version;
    random = new Random(version.hashCode());
  }

  public static void main(String[] args) throws Exception {
    UpgradeEra era = new UpgradeEra(args[0], args[1]);
    for (String codec : CODECS) {
      era.write(codec, codec, 12);
    }
    for (String codec : CODECS.subList(1, CODECS.size())) {
      era.write("compacted", codec, 8);
    }
    era.consumeAndCommit();
    // Leaves the group with some lag.
    era.write("none", "none", 1);
  }

  void write(String topic, String codec, int batches) throws Exception {
    Map<String, Object> settings = new HashMap<>();
    settings.put("bootstrap.servers", address);
    settings.put("compression.type", codec);
    // Only a flush ends a batch.
    settings.put("linger.ms", "20000");
    try (KafkaProducer<String, String> producer =
        new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
      for (int batch = 0; batch < batches; batch++) {
        List<Future<?>> receipts = new ArrayList<>();
        for (int i = 0; i < BATCH_SIZE; i++) {
          String value = String.format("%s wrote %016x", version, random.nextLong());
          receipts.add(producer.send(new ProducerRecord<>(topic, key(), value)));
        }
        producer.flush();
        for (Future<?> receipt : receipts) {
          receipt.get();
        }
      }
    }
  }

  /** Half the keys recur and half do not, so the cleaner leaves wrappers with gaps in each era. */
  String key() {
    return random.nextBoolean()
        ? "shared-" + random.nextInt(10)
        : String.format("single-%08x", random.nextInt());
  }

  @SuppressWarnings("deprecation") // Kafka 0.9 has no other poll.
  void consumeAndCommit() {
    Map<String, Object> settings = new HashMap<>();
    settings.put("bootstrap.servers", address);
    settings.put("group.id", "archivist");
    settings.put("auto.offset.reset", "earliest");
    settings.put("enable.auto.commit", "false");
    try (KafkaConsumer<String, String> consumer =
        new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
      consumer.subscribe(CODECS);
      boolean hasRead = false;
      while (true) {
        if (!consumer.poll(1000).isEmpty()) {
          hasRead = true;
        } else if (hasRead) {
          break;
        }
      }
      consumer.commitSync();
    }
  }
}
