import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.ConsumerProtocolAssignment;
import org.apache.kafka.common.message.ConsumerProtocolSubscription;
import org.apache.kafka.common.message.EndTxnMarker;
import org.apache.kafka.common.message.KRaftVersionRecord;
import org.apache.kafka.common.message.LeaderChangeMessage;
import org.apache.kafka.common.message.SnapshotFooterRecord;
import org.apache.kafka.common.message.SnapshotHeaderRecord;
import org.apache.kafka.common.message.VotersRecord;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.Message;
import org.apache.kafka.common.protocol.MessageUtil;
import org.apache.kafka.common.protocol.ObjectSerializationCache;
import org.apache.kafka.common.protocol.types.BoundField;
import org.apache.kafka.common.protocol.types.Schema;
import org.apache.kafka.common.protocol.types.TaggedFields;
import org.apache.kafka.coordinator.group.generated.GroupMetadataValue;
import org.apache.kafka.coordinator.transaction.generated.TransactionLogValue;
import org.apache.kafka.metadata.MetadataRecordSerde;
import org.apache.kafka.server.common.ApiMessageAndVersion;

/**
 * Prints samples of every internal record type and version, with Kafka's JSON for each.
 *
 * <p>Columns are separated by tabs; bytes are in base64, with "-" for no key.
 */
public class RecordSamples {
  enum Fill {
    EVERY_FIELD,
    NULLS,
    DEFAULTS
  }

  static final String KAFKA = "org.apache.kafka.";
  static final Set<String> rows = new LinkedHashSet<>();

  /** Makes the values of a sample differ, so that swapped fields show. */
  static int counter;

  public static void main(String[] args) throws Exception {
    coordinator("__consumer_offsets", "group", "OffsetsMessageParser");
    coordinator("__transaction_state", "transaction", "TransactionLogMessageParser");
    coordinator("__share_group_state", "share", "ShareGroupStateMessageParser");
    metadata("__cluster_metadata", "common.metadata");
    metadata("__remote_log_metadata", "server.log.remote.metadata.storage.generated");
    control();
    System.out.println("topic\ttype\tkey\tvalue\tkey_json\tvalue_json");
    rows.forEach(System.out::println);
  }

  static void coordinator(String topic, String module, String parserName) throws Exception {
    Constructor<?> constructor =
        Class.forName(KAFKA + "tools.DumpLogSegments$" + parserName).getDeclaredConstructor();
    constructor.setAccessible(true);
    Object parser = constructor.newInstance();
    String types = KAFKA + "coordinator." + module + ".generated.CoordinatorRecordType";
    for (Object type : Class.forName(types).getEnumConstants()) {
      counter = 0;
      var key = (ApiMessage) make(call(type, "newRecordKey").getClass(), 0, Fill.EVERY_FIELD);
      for (ApiMessageAndVersion sample : samples(call(type, "newRecordValue"))) {
        ApiMessage value = sample.message();
        addRow(
            topic,
            value.getClass().getSimpleName().replaceAll("Value$", ""),
            MessageUtil.toCoordinatorTypePrefixedBytes(key),
            MessageUtil.toVersionPrefixedBytes(sample.version(), value),
            call(parser, "keyAsJson", key),
            call(parser, "valueAsJson", value, sample.version()));
      }
    }
  }

  static void metadata(String topic, String inPackage) throws Exception {
    String types = KAFKA + inPackage + ".MetadataRecordType";
    for (Object type : Class.forName(types).getEnumConstants()) {
      for (ApiMessageAndVersion sample : samples(call(type, "newMetadataRecord"))) {
        var cache = new ObjectSerializationCache();
        var value = ByteBuffer.allocate(MetadataRecordSerde.INSTANCE.recordSize(sample, cache));
        MetadataRecordSerde.INSTANCE.write(sample, cache, new ByteBufferAccessor(value));
        String name = sample.message().getClass().getSimpleName();
        addRow(topic, name, null, value.array(), "-", json(sample));
      }
    }
  }

  static void control() throws Exception {
    List<ApiMessage> byType =
        List.of(
            new EndTxnMarker(),
            new EndTxnMarker(),
            new LeaderChangeMessage(),
            new SnapshotHeaderRecord(),
            new SnapshotFooterRecord(),
            new KRaftVersionRecord(),
            new VotersRecord());
    for (int type = 0; type < byType.size(); type++) {
      for (ApiMessageAndVersion sample : samples(byType.get(type))) {
        ApiMessage message = sample.message();
        byte[] value;
        if (message instanceof EndTxnMarker) {
          value = MessageUtil.toVersionPrefixedBytes(sample.version(), message);
        } else {
          call(message, "setVersion", sample.version());
          value = MessageUtil.toByteBufferAccessor(message, sample.version()).buffer().array();
        }
        byte[] key = {0, 0, 0, (byte) type};
        addRow("control", message.getClass().getSimpleName(), key, value, "-", json(sample));
      }
    }
  }

  static void addRow(
      String topic, String type, byte[] key, byte[] value, Object keyJson, Object valueJson) {
    Base64.Encoder base64 = Base64.getEncoder();
    String keyText = key == null ? "-" : base64.encodeToString(key);
    String valueText = base64.encodeToString(value);
    rows.add(String.join("\t", topic, type, keyText, valueText, "" + keyJson, "" + valueJson));
  }

  static Object json(ApiMessageAndVersion sample) throws Exception {
    Class<?> type = sample.message().getClass();
    return Class.forName(type.getName() + "JsonConverter")
        .getMethod("write", type, short.class)
        .invoke(null, sample.message(), sample.version());
  }

  static List<ApiMessageAndVersion> samples(Object blank) throws Exception {
    List<ApiMessageAndVersion> samples = new ArrayList<>();
    for (short version = 0; version <= ((Message) blank).highestSupportedVersion(); version++) {
      for (Fill fill : Fill.values()) {
        counter = 0;
        ApiMessage message = (ApiMessage) make(blank.getClass(), version, fill);
        if (message instanceof GroupMetadataValue group && fill == Fill.EVERY_FIELD) {
          useConsumerProtocol(group, version);
        } else if (message instanceof TransactionLogValue state && fill == Fill.EVERY_FIELD) {
          state.setTransactionStatus((byte) (version == 0 ? 1 : 7));
        }
        samples.add(new ApiMessageAndVersion(message, version));
      }
    }
    return samples;
  }

  /** The group's versions also serve as the protocol's, whose newest is one lower. */
  static void useConsumerProtocol(GroupMetadataValue group, short version) throws Exception {
    group.setProtocolType("consumer");
    group
        .members()
        .get(0)
        .setSubscription(protocolBytes(ConsumerProtocolSubscription.class, version))
        .setAssignment(protocolBytes(ConsumerProtocolAssignment.class, version));
  }

  static byte[] protocolBytes(Class<?> type, short version) throws Exception {
    short known = (short) Math.min(version, ConsumerProtocolSubscription.HIGHEST_SUPPORTED_VERSION);
    Message message = (Message) make(type, known, Fill.EVERY_FIELD);
    byte[] bytes = MessageUtil.toVersionPrefixedBytes(known, message);
    return ByteBuffer.wrap(bytes).putShort(version).array();
  }

  static Object make(Type type, int version, Fill fill) throws Exception {
    int n = ++counter;
    if (type == boolean.class) return fill == Fill.EVERY_FIELD;
    if (type == byte.class) return (byte) -n;
    if (type == short.class || type == Short.class) return (short) -n;
    // Above a short's range, and still fit for the fields that are unsigned shorts.
    if (type == int.class || type == Integer.class) return 40_000 + n;
    if (type == long.class) return (1L << 40) + n;
    if (type == double.class) return n * 1e7 + 0.5;
    if (type == String.class) return n % 7 == 0 ? "\"\\/\b\f\n\r\t\u001f\u00e9" : "s" + n;
    if (type == Uuid.class) return new Uuid(-n, n);
    if (type == byte[].class) return new byte[] {(byte) n, -1};
    if (type == ByteBuffer.class) return ByteBuffer.wrap(new byte[] {(byte) n, -1});
    if (type instanceof ParameterizedType list) {
      return addElements(new ArrayList<>(), list, version, fill);
    }
    Object made = ((Class<?>) type).getConstructor().newInstance();
    if (made instanceof Collection<?> keyed) {
      var collection = (ParameterizedType) made.getClass().getGenericSuperclass();
      return addElements(keyed, collection, version, fill);
    }
    if (fill != Fill.DEFAULTS) {
      setFields((Message) made, (short) version, fill);
    }
    return made;
  }

  @SuppressWarnings("unchecked")
  static Object addElements(Collection<?> to, ParameterizedType type, int version, Fill fill)
      throws Exception {
    for (int left = fill == Fill.EVERY_FIELD ? 2 : 1; left > 0; left--) {
      ((Collection<Object>) to).add(make(type.getActualTypeArguments()[0], version, fill));
    }
    return to;
  }

  static void setFields(Message message, short version, Fill fill) throws Exception {
    Set<String> names = fieldNames(message, version);
    for (Field field : message.getClass().getDeclaredFields()) {
      if (Modifier.isStatic(field.getModifiers()) || !names.contains(plain(field.getName()))) {
        continue;
      }
      field.setAccessible(true);
      Object value = make(field.getGenericType(), version, fill);
      field.set(message, value);
      if (fill == Fill.NULLS && !field.getType().isPrimitive()) {
        field.set(message, null);
        if (!canBeWritten(message, version)) {
          field.set(message, value);
        }
      }
    }
  }

  static boolean canBeWritten(Message message, short version) {
    try {
      MessageUtil.toByteBufferAccessor(message, version);
      return true;
    } catch (NullPointerException e) {
      return false;
    }
  }

  static Set<String> fieldNames(Message message, short version) throws Exception {
    Schema[] schemas = (Schema[]) message.getClass().getField("SCHEMAS").get(null);
    Set<String> names = new HashSet<>();
    for (BoundField field : schemas[version].fields()) {
      if (field.def.type instanceof TaggedFields tagged) {
        tagged.fields().values().forEach(inner -> names.add(plain(inner.name)));
      } else {
        names.add(plain(field.def.name));
      }
    }
    return names;
  }

  static String plain(String name) {
    return name.replace("_", "").toLowerCase(Locale.ROOT);
  }

  /** Calls by name, since the classes of each topic share no interface and some are private. */
  static Object call(Object target, String name, Object... arguments) throws Exception {
    for (Method method : target.getClass().getDeclaredMethods()) {
      if (method.getName().equals(name)) {
        method.setAccessible(true);
        return method.invoke(target, arguments);
      }
    }
    throw new NoSuchMethodException(name);
  }
}
