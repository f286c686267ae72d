package dev.sunda;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/** Gives {@link Program#bind} the name of a method's kernel, where that is not the method's own. */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.METHOD)
public @interface KernelName {
    /** A name as {@link Program#kernel} takes it, such as {@code "blas::scale<float>"}, without a descriptor. */
    String value();
}
