import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.HashSet;
import java.util.Properties;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/**
 * Produces the records of `kfsck dump --format json` again, each to its own topic and partition.
 *
 * <p>Usage: java -cp 'kafka/libs/*' Produce.java BOOTSTRAP FILE [CLIENT.properties]
 *
 * <p>Keys, values, headers and timestamps stay as they were. The offsets are new.
 */
public class Produce {
  public static void main(String[] args) throws Exception {
    if (args.length < 2 || args.length > 3) {
      throw new IllegalArgumentException("arguments: BOOTSTRAP FILE [CLIENT.properties]");
    }
    var settings = new Properties();
    if (args.length == 3) {
      try (var file = Files.newInputStream(Path.of(args[2]))) {
        settings.load(file);
      }
    }
    settings.put("bootstrap.servers", args[0]);
    settings.put("acks", "all");

    var mapper = new ObjectMapper();
    var failure = new AtomicReference<Exception>();
    // A command that saves records appends, so a file can hold the same ones twice.
    Set<String> sent = new HashSet<>();
    try (var lines = mapper.readerFor(JsonNode.class).<JsonNode>readValues(Path.of(args[1]).toFile());
        var producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer())) {
      while (failure.get() == null && lines.hasNextValue()) {
        JsonNode line = lines.nextValue();
        if (isCommitted(line) && sent.add(line.get("topic") + " " + line.get("partition") + " " + line.get("offset"))) {
          producer.send(recordOf(line), (metadata, error) -> failure.compareAndSet(null, error));
        }
      }
    }
    if (failure.get() != null) {
      throw new IOException("not all of " + args[1] + " was produced", failure.get());
    }
    System.out.println("produced " + sent.size() + " records");
  }

  static boolean isCommitted(JsonNode line) {
    return line.path("type").asText().equals("record") && !line.has("aborted") && !line.has("open_transaction");
  }

  static ProducerRecord<byte[], byte[]> recordOf(JsonNode line) {
    long time = line.path("timestamp").asLong(-1);
    var record =
        new ProducerRecord<>(
            line.get("topic").asText(),
            line.get("partition").asInt(),
            time < 0 ? null : Long.valueOf(time),
            bytes(line.path("key")),
            bytes(line.path("value")));
    for (JsonNode header : line.path("headers")) {
      record.headers().add(new String(bytes(header.path("key")), UTF_8), bytes(header.path("value")));
    }
    return record;
  }

  static byte[] bytes(JsonNode field) {
    if (field.has("text")) {
      return field.get("text").asText().getBytes(UTF_8);
    }
    if (field.has("base64")) {
      return Base64.getDecoder().decode(field.get("base64").asText());
    }
    if (field.isNull()) {
      return null;
    }
    throw new IllegalArgumentException("a key or value is not raw bytes: dump it without decoding");
  }
}
