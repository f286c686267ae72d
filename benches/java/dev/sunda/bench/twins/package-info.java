/**
 * Each workload as a Java programmer would write it: a parallel stream over rows or ranges, with plain loops inside
 * that the JIT may vectorise. A twin has its kernel's name, in camel case, and its parameters.
 */
package dev.sunda.bench.twins;
