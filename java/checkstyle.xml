<?xml version="1.0"?>
<!DOCTYPE module PUBLIC "-//Checkstyle//DTD Checkstyle Configuration 1.3//EN"
        "https://checkstyle.org/dtds/configuration_1_3.dtd">
<!-- Likely mistakes only. The formatter owns the layout. -->
<module name="Checker">
    <module name="FileLength">
        <property name="max" value="500"/>
    </module>
    <module name="TreeWalker">
        <module name="AvoidStarImport"/>
        <module name="ConstantName"/>
        <module name="CovariantEquals"/>
        <module name="DefaultComesLast"/>
        <module name="EmptyCatchBlock"/>
        <module name="EmptyStatement"/>
        <module name="EqualsHashCode"/>
        <module name="FallThrough"/>
        <module name="FinalClass"/>
        <module name="HideUtilityClassConstructor"/>
        <module name="InnerAssignment"/>
        <module name="MemberName"/>
        <module name="MethodLength">
            <property name="max" value="60"/>
        </module>
        <module name="MethodName"/>
        <module name="MissingJavadocMethod"/>
        <module name="MissingJavadocType"/>
        <module name="MissingSwitchDefault"/>
        <module name="ModifierOrder"/>
        <module name="NoFinalizer"/>
        <module name="RedundantImport"/>
        <module name="SimplifyBooleanExpression"/>
        <module name="SimplifyBooleanReturn"/>
        <module name="StringLiteralEquality"/>
        <module name="TodoComment"/>
        <module name="TypeName"/>
        <module name="UnusedImports"/>
        <module name="UnusedLocalVariable"/>
    </module>
</module>
