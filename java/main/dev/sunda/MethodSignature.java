package dev.sunda;

import java.lang.reflect.Array;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * The types of a compiled method, from reflection or from Graal's comment.
 *
 * @param parameters with the receiver first
 */
record MethodSignature(List<Type> parameters, Class<?> result) {
    private static final char RECEIVER = 'T';

    private static final Pattern COMMENT =
            Pattern.compile("(static|instance) method HotSpotMethod<([^(]*)\\.[^.(]*\\(([^)]*)\\)>.*");

    private static final List<Class<?>> PRIMITIVES = List.of(
            boolean.class, byte.class, char.class, short.class, int.class, long.class, float.class, double.class);

    /**
     * A parameter's type.
     *
     * @param primitive null for a reference
     * @param admits which classes a reference may have
     */
    record Type(String name, char letter, Class<?> primitive, Predicate<Class<?>> admits) {
        static Type of(Class<?> type) {
            Class<?> primitive = type.isPrimitive() ? type : null;
            return new Type(type.getTypeName(), ClassLayout.letter(type), primitive, type::isAssignableFrom);
        }

        static Type named(String name) {
            return PRIMITIVES.stream()
                    .filter(type -> type.getName().equals(name))
                    .findAny()
                    .map(Type::of)
                    .orElse(new Type(name, ClassLayout.REFERENCE, null, type -> isA(type, name)));
        }

        Type array() {
            return new Type(
                    name + "[]",
                    letter,
                    null,
                    type -> Object[].class.isAssignableFrom(type) && admits.test(type.getComponentType()));
        }

        /** A reference, or a box of exactly this primitive type, or null if Java would not pass the value. */
        Object convert(Object value) {
            if (primitive == null) {
                return value != null && admits.test(value.getClass()) ? value : null;
            }
            Object cell = Array.newInstance(primitive, 1);
            try {
                Array.set(cell, 0, value);
                return Array.get(cell, 0);
            } catch (IllegalArgumentException e) {
                return null;
            }
        }
    }

    static MethodSignature of(Method method) {
        List<Type> types = new ArrayList<>();
        if (!Modifier.isStatic(method.getModifiers())) {
            Class<?> owner = method.getDeclaringClass();
            types.add(new Type(owner.getTypeName(), RECEIVER, null, owner::isAssignableFrom));
        }
        Arrays.stream(method.getParameterTypes()).map(Type::of).forEach(types::add);
        return new MethodSignature(types, method.getReturnType());
    }

    /** Null if the comment is not Graal's. */
    static MethodSignature parse(String comment) {
        Matcher parts = COMMENT.matcher(comment);
        if (!parts.matches()) {
            return null;
        }
        List<Type> types = new ArrayList<>();
        if ("instance".equals(parts.group(1))) {
            // The receiver is often a lambda, whose name differs from run to run. A box is a native address.
            types.add(new Type(parts.group(2), RECEIVER, null, type -> type != Long.class && type != Integer.class));
        }
        Arrays.stream(parts.group(3).split(","))
                .map(String::strip)
                .filter(name -> !name.isEmpty())
                .map(Type::named)
                .forEach(types::add);
        return new MethodSignature(types, void.class);
    }

    /** As {@link MethodNative#open} takes it. */
    String shape() {
        return parameters.stream().map(type -> String.valueOf(type.letter())).collect(Collectors.joining())
                + ')'
                + ClassLayout.letter(result);
    }

    /** What the caller of a stream passes: no id, or an array for the last parameter. */
    List<Type> streamArguments() {
        List<Type> types = new ArrayList<>(parameters);
        if (endsInObject()) {
            types.add(types.remove(types.size() - 1).array());
        } else if (shape().contains("I)")) {
            types.remove(types.size() - 1);
        }
        return types;
    }

    boolean endsInObject() {
        return shape().contains("L)");
    }

    /** Whether a class or a supertype has this name, which may lack its package and enclosing classes. */
    private static boolean isA(Class<?> type, String name) {
        if (type == null) {
            return false;
        }
        if (type.isArray() && name.endsWith("[]")) {
            return isA(type.getComponentType(), name.substring(0, name.length() - "[]".length()));
        }
        String own = '.' + type.getName();
        return own.endsWith('.' + name)
                || own.endsWith('$' + name)
                || isA(type.isInterface() ? Object.class : type.getSuperclass(), name)
                || Arrays.stream(type.getInterfaces()).anyMatch(other -> isA(other, name));
    }
}
