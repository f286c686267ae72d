/**
 * Runs GPU kernels on Java values. Applications start at {@link dev.sunda.Device}, and compilers at
 * {@link dev.sunda.CompilerToGPU}. Any thread may use any object of this package.
 */
package dev.sunda;
