<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0"
         xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.quorumlog</groupId>
    <artifactId>quorumlog</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>integration-tests</artifactId>
  <description>Tests with real processes, injected faults and stock Kafka clients.</description>

  <properties>
    <!-- The brokers need the cores more than this JVM needs its optimising compiler. -->
    <argLine>-Xmx2g -XX:TieredStopAtLevel=1 -XX:+UseSerialGC</argLine>
    <left.out.tags>slow</left.out.tags>
    <jmh.version>1.37</jmh.version>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.quorumlog</groupId>
      <artifactId>admin</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.quorumlog</groupId>
      <artifactId>broker</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.quorumlog</groupId>
      <artifactId>client</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.quorumlog</groupId>
      <artifactId>examples</artifactId>
    </dependency>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka-clients</artifactId>
    </dependency>
    <dependency>
      <groupId>org.springframework.kafka</groupId>
      <artifactId>spring-kafka</artifactId>
      <version>4.2.0</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.yaml</groupId>
      <artifactId>snakeyaml</artifactId>
      <version>2.5</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.openjdk.jmh</groupId>
      <artifactId>jmh-core</artifactId>
      <version>${jmh.version}</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <executions>
          <execution>
            <id>default-testCompile</id>
            <configuration>
              <annotationProcessorPaths>
                <path>
                  <groupId>org.openjdk.jmh</groupId>
                  <artifactId>jmh-generator-annprocess</artifactId>
                  <version>${jmh.version}</version>
                </path>
              </annotationProcessorPaths>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-failsafe-plugin</artifactId>
        <configuration>
          <failIfNoSpecifiedTests>false</failIfNoSpecifiedTests>
          <excludedGroups>${left.out.tags}</excludedGroups>
          <systemPropertyVariables>
            <quorumlog.root>${project.basedir}/..</quorumlog.root>
            <rehearse>true</rehearse>
          </systemPropertyVariables>
        </configuration>
        <executions>
          <execution>
            <goals>
              <goal>integration-test</goal>
              <goal>verify</goal>
            </goals>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <!-- -Dslow adds the tests that take minutes. -->
    <profile>
      <id>slow</id>
      <activation>
        <property>
          <name>slow</name>
        </property>
      </activation>
      <properties>
        <left.out.tags/>
      </properties>
    </profile>
  </profiles>
</project>
