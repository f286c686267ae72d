package dev.sunda;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Proxy;
import java.lang.reflect.Type;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Function;

/** Implements an interface with kernels. Each method's types become a descriptor, which the library checks. */
final class Binding implements InvocationHandler {
    private static final String ANY_MEMORY = Object.class.descriptorString();

    private static final Map<Class<?>, String> MEMORY_TYPES = Map.ofEntries(
            Map.entry(Object.class, ANY_MEMORY),
            Map.entry(DeviceBuffer.class, ANY_MEMORY),
            Map.entry(ArraySlice.class, ANY_MEMORY),
            Map.entry(Buffer.class, ANY_MEMORY),
            Map.entry(ByteBuffer.class, ANY_MEMORY),
            Map.entry(CharBuffer.class, "[C"),
            Map.entry(ShortBuffer.class, "[S"),
            Map.entry(IntBuffer.class, "[I"),
            Map.entry(LongBuffer.class, "[J"),
            Map.entry(FloatBuffer.class, "[F"),
            Map.entry(DoubleBuffer.class, "[D"));

    private final Class<?> type;
    private final Map<Method, Target> targets = new HashMap<>();

    private Binding(Class<?> type) {
        this.type = type;
    }

    static <T> T implement(Class<T> type, Function<String, Kernel> kernels) {
        if (!type.isInterface()) {
            throw new IllegalArgumentException(type.getTypeName() + " is not an interface");
        }
        Binding binding = new Binding(type);
        for (Method method : type.getMethods()) {
            try {
                if (method.isDefault()) {
                    binding.targets.put(method, defaultBody(method));
                } else if (!Modifier.isStatic(method.getModifiers()) && !isOfObject(method)) {
                    binding.targets.put(method, launcher(method, kernels));
                }
            } catch (IllegalArgumentException e) {
                String name = method.getDeclaringClass().getSimpleName() + "." + method.getName();
                throw new IllegalArgumentException("cannot bind " + name + ": " + e.getMessage(), e);
            }
        }
        return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, binding));
    }

    private static boolean isOfObject(Method method) {
        return switch (method.getName()) {
            case "toString", "hashCode" -> method.getParameterCount() == 0;
            case "equals" -> Arrays.equals(method.getParameterTypes(), new Class<?>[] {Object.class});
            default -> false;
        };
    }

    private static Target launcher(Method method, Function<String, Kernel> kernels) {
        Type[] types = method.getGenericParameterTypes();
        int grid = types.length > 0 && types[0] == Duration.class ? 1 : 0;
        if (types.length <= grid || types[grid] != Grid.class) {
            throw new IllegalArgumentException("its first parameter must be a Grid, or a Duration and then a Grid");
        }
        if (!method.getReturnType().isPrimitive()) {
            throw new IllegalArgumentException("it must return void or a primitive");
        }
        KernelName named = method.getAnnotation(KernelName.class);
        StringBuilder name = new StringBuilder(named == null ? method.getName() : named.value()).append('(');
        for (int i = grid + 1; i < types.length; i++) {
            name.append(descriptor(types[i]));
        }
        Kernel kernel = kernels.apply(name + ")" + method.getReturnType().descriptorString());
        return grid == 0
                ? (proxy, args) -> kernel.launch((Grid) args[0], tail(args, 1))
                : (proxy, args) -> kernel.launch((Duration) args[0], (Grid) args[1], tail(args, 2));
    }

    private static Object[] tail(Object[] args, int first) {
        Object[] tail = new Object[args.length - first];
        System.arraycopy(args, first, tail, 0, tail.length);
        return tail;
    }

    private static String descriptor(Type type) {
        if (type instanceof ParameterizedType slice && slice.getRawType() == ArraySlice.class) {
            return slice.getActualTypeArguments()[0] instanceof Class<?> array ? descriptor(array) : ANY_MEMORY;
        }
        if (type instanceof Class<?> plain) {
            if (plain.isPrimitive() || plain.isArray() && plain.componentType().isPrimitive()) {
                return plain.descriptorString();
            }
            if (MEMORY_TYPES.containsKey(plain) || SegmentArgument.isSegmentType(plain)) {
                return MEMORY_TYPES.getOrDefault(plain, ANY_MEMORY);
            }
        }
        throw new IllegalArgumentException(
                "it takes a " + type.getTypeName() + ", but kernels take only primitives, their arrays and buffers");
    }

    private static Target defaultBody(Method method) {
        Class<?> owner = method.getDeclaringClass();
        Module sunda = Binding.class.getModule().addReads(owner.getModule());
        if (Modifier.isPublic(owner.getModifiers()) && owner.getModule().isExported(owner.getPackageName(), sunda)) {
            return (proxy, args) -> InvocationHandler.invokeDefault(proxy, method, args);
        }
        try {
            MethodHandle body = MethodHandles.privateLookupIn(owner, MethodHandles.lookup())
                    .unreflectSpecial(method, owner)
                    .asFixedArity()
                    .asSpreader(Object[].class, method.getParameterCount());
            return (proxy, args) -> body.invoke(proxy, args);
        } catch (IllegalAccessException e) {
            throw new IllegalArgumentException("a default method needs its package opened to dev.sunda", e);
        }
    }

    @Override
    public Object invoke(Object proxy, Method method, Object[] args) throws Throwable {
        Target target = targets.get(method);
        if (target != null) {
            return target.call(proxy, args);
        }
        return switch (method.getName()) {
            case "equals" -> proxy == args[0];
            case "hashCode" -> System.identityHashCode(proxy);
            default -> "kernels of " + type.getTypeName();
        };
    }

    private interface Target {
        Object call(Object proxy, Object[] args) throws Throwable;
    }
}
