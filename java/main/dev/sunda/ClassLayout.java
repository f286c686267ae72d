package dev.sunda;

import java.lang.ref.WeakReference;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;

/** How the objects of one class look to a kernel. */
final class ClassLayout {
    static final char REFERENCE = 'L';

    /** Their ids count from 1, as in {@code sunda.cuh}. */
    private static final List<Class<?>> WELL_KNOWN = List.of(
            boolean[].class,
            byte[].class,
            char[].class,
            short[].class,
            int[].class,
            long[].class,
            float[].class,
            double[].class,
            Object[].class,
            String.class);

    private static final Set<Class<?>> BOXES = Set.of(
            Boolean.class,
            Byte.class,
            Character.class,
            Short.class,
            Integer.class,
            Long.class,
            Float.class,
            Double.class);

    /** The JDK's packages whose changeable fields hold no address, and nothing that the JVM itself relies on. */
    private static final Set<String> OPEN_PACKAGES = Set.of("java.util", "java.util.concurrent.atomic");

    private static final Set<Class<?>> PLAIN_ROOTS = Set.of(Object.class, Record.class, Number.class);

    private static final ClassLoader PLATFORM = ClassLoader.getPlatformClassLoader();

    private static final AtomicInteger LAST_ID = new AtomicInteger(WELL_KNOWN.size());
    private static final ConcurrentHashMap<Integer, WeakReference<Class<?>>> BY_ID = new ConcurrentHashMap<>();

    /** A {@link ClassValue} on one of the JDK's classes would keep Sunda's class loader alive for good. */
    private static final ConcurrentHashMap<Class<?>, ClassLayout> OF_THE_JDK = new ConcurrentHashMap<>();

    private static final ClassValue<ClassLayout> LAYOUTS = new ClassValue<>() {
        @Override
        protected ClassLayout computeValue(Class<?> type) {
            return new ClassLayout(type);
        }
    };

    final Class<?> type;
    final int id;
    final List<Member> members = new ArrayList<>();
    final int instanceBytes;

    /** The letter of an array's element, or {@link Primitives#NONE}. */
    final char element;

    /** Whether no contents of a new object could harm the JVM. */
    final boolean canBeAllocated;

    /** An instance field that kernels see. */
    record Member(Field field, long id, char letter, int offset) {}

    private ClassLayout(Class<?> type) {
        this.type = type;
        id = WELL_KNOWN.contains(type) ? WELL_KNOWN.indexOf(type) + 1 : LAST_ID.incrementAndGet();
        BY_ID.put(id, new WeakReference<>(type));
        element = type.isArray() ? letter(type.getComponentType()) : Primitives.NONE;
        ClassLayout parent = type.getSuperclass() == null ? null : of(type.getSuperclass());
        int end = parent == null ? MethodAbi.ARRAY_DATA : parent.instanceBytes;
        if (parent != null) {
            members.addAll(parent.members);
        }
        for (Field field : shownFields(type)) {
            char letter = letter(field.getType());
            members.add(new Member(field, MethodNative.fieldId(field), letter, end));
            end += Primitives.bytes(letter);
        }
        instanceBytes = (int) align(end);
        boolean isPlain = type.isArray() || type == String.class || BOXES.contains(type) || PLAIN_ROOTS.contains(type);
        canBeAllocated = isPlain || parent != null && parent.canBeAllocated && isForeign(type) && !type.isHidden();
    }

    static ClassLayout of(Class<?> type) {
        if (!isOfTheJdk(type)) {
            return LAYOUTS.get(type);
        }
        ClassLayout known = OF_THE_JDK.get(type);
        if (known != null) {
            return known;
        }
        // Not computeIfAbsent, since a layout needs its superclass's.
        OF_THE_JDK.putIfAbsent(type, new ClassLayout(type));
        return OF_THE_JDK.get(type);
    }

    /** Null if no class has the id. */
    static ClassLayout withId(int id) {
        if (id >= 1 && id <= WELL_KNOWN.size()) {
            return of(WELL_KNOWN.get(id - 1));
        }
        WeakReference<Class<?>> known = BY_ID.get(id);
        Class<?> type = known == null ? null : known.get();
        return type == null ? null : of(type);
    }

    static char letter(Class<?> type) {
        return type.isPrimitive() ? type.descriptorString().charAt(0) : REFERENCE;
    }

    private static long align(long bytes) {
        return bytes + Long.BYTES - 1 & -Long.BYTES;
    }

    /** The size of an instance, or of an array of this length. */
    long bytes(int length) {
        return type.isArray() ? align(instanceBytes + (long) length * Primitives.bytes(element)) : instanceBytes;
    }

    /** By falling size, so that each is aligned. */
    private static List<Field> shownFields(Class<?> type) {
        List<Field> fields = new ArrayList<>();
        for (Field field : type.getDeclaredFields()) {
            if (!Modifier.isStatic(field.getModifiers()) && isShown(type, field)) {
                fields.add(field);
            }
        }
        fields.sort(Comparator.comparingInt((Field field) -> -Primitives.bytes(letter(field.getType())))
                .thenComparing(Field::getName));
        return fields;
    }

    private static boolean isShown(Class<?> type, Field field) {
        if (type == String.class || BOXES.contains(type)) {
            return "value".equals(field.getName());
        }
        if (type == Enum.class) {
            return Modifier.isFinal(field.getModifiers());
        }
        return isForeign(type) || OPEN_PACKAGES.contains(type.getPackageName());
    }

    /** Whether a class is neither the JDK's nor Sunda's. */
    private static boolean isForeign(Class<?> type) {
        return !isOfTheJdk(type) && !type.getPackageName().equals(ClassLayout.class.getPackageName());
    }

    private static boolean isOfTheJdk(Class<?> type) {
        ClassLoader loader = type.getClassLoader();
        return loader == null || loader == PLATFORM;
    }
}
