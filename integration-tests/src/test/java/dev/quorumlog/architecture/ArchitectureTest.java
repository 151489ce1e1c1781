package dev.quorumlog.architecture;

import static com.tngtech.archunit.base.DescribedPredicate.describe;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.Architectures.layeredArchitecture;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.ArchConfiguration;
import com.tngtech.archunit.core.domain.JavaAccess;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.regex.Pattern;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Keeps the picture in docs/internals/architecture.md true. */
class ArchitectureTest {
  private static final String[] PURE = {"dev.quorumlog.raft..", "..broker.core.."};

  private static final Pattern CLOCK_OR_CHANCE =
      Pattern.compile(
          "java\\.lang\\.System\\.(currentTimeMillis|nanoTime|identityHashCode|getenv)\\(.*"
              + "|java\\.time\\.(\\w+\\.now|Clock\\.\\w+)\\(.*"
              + "|java\\.lang\\.Math\\.random\\(\\)|java\\.util\\.UUID\\.randomUUID\\(\\)"
              + "|java\\.util\\.(Splittable)?Random\\.<init>\\(\\)|java\\.security\\.SecureRandom\\..*"
              + "|java\\.util\\.Collections\\.shuffle\\(java\\.util\\.List\\)");

  /** An empty Set.of() or Map.of() has no order to get wrong. */
  private static final Pattern UNORDERED =
      Pattern.compile(
          "java\\.util\\.(Identity|Weak)?Hash(Map|Set)\\.<init>.*"
              + "|java\\.util\\.(Set|Map)\\.(of|ofEntries|copyOf)\\(.+\\)"
              + "|java\\.util\\.stream\\.Collectors\\.to(Unmodifiable)?Set\\(\\)"
              + "|java\\.util\\.stream\\.Collectors\\.(to(Unmodifiable)?Map|groupingBy)\\((?!.*Supplier).*"
              + "|com\\.google\\.common\\.collect\\.(HashMultimap|HashMultiset|ArrayListMultimap)\\.create.*"
              + "|com\\.google\\.common\\.collect\\.(Maps\\.newHashMap|Sets\\.newHashSet).*");

  private static JavaClasses product;

  @BeforeAll
  static void importProduct() {
    // The rules need only the names of libraries' classes, and reading them all takes a while.
    ArchConfiguration.get().setResolveMissingDependenciesFromClassPath(false);
    product =
        new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .withImportOption(
                location ->
                    !location.contains("/dev/quorumlog/v1/")
                        && !location.contains("/dev/quorumlog/internal/"))
            .importPackages("dev.quorumlog");
  }

  @Test
  void packagesFormNoCycle() {
    slices().matching("dev.quorumlog.(**)").should().beFreeOfCycles().check(product);
  }

  @Test
  void purePackagesUseNoThreadSocketOrFile() {
    noClasses()
        .that()
        .resideInAnyPackage(PURE)
        .should()
        .dependOnClassesThat()
        .haveNameMatching(
            "java\\.lang\\.Thread.*|java\\.util\\.Timer|java\\.util\\.concurrent\\..*|java\\.(net|nio\\.file|nio\\.channels)\\..*"
                + "|java\\.io\\.File.*|io\\.netty\\..*|io\\.grpc\\..*|org\\.rocksdb\\..*")
        .check(product);
  }

  @Test
  void purePackagesUseNoClockOrUnseededRandom() {
    forbidInPurePackages(CLOCK_OR_CHANCE);
  }

  @Test
  void purePackagesUseNoUnorderedCollection() {
    forbidInPurePackages(UNORDERED);
  }

  @Test
  void importsRunOneWayBetweenTheBrokersLayers() {
    layeredArchitecture()
        .consideringOnlyDependenciesInLayers()
        .layer("contract")
        .definedBy("..broker.contract..")
        .layer("core")
        .definedBy("..broker.core..")
        .layer("service")
        .definedBy("..broker.service..")
        .layer("transport")
        .definedBy("..broker.transport..")
        .layer("server")
        .definedBy("..broker.server..")
        .whereLayer("server")
        .mayNotBeAccessedByAnyLayer()
        .whereLayer("core")
        .mayOnlyBeAccessedByLayers("server")
        .whereLayer("transport")
        .mayOnlyBeAccessedByLayers("server")
        .whereLayer("service")
        .mayOnlyBeAccessedByLayers("transport", "server")
        .check(product);
  }

  @Test
  void servicesAndListenersNeverTouchTheStoreAndListenersNeverTouchAPeerLink() {
    noClasses()
        .that()
        .resideInAnyPackage(
            "..broker.service..", "..transport.kafka..", "..transport.grpc..", "..transport.http..")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("dev.quorumlog.raft..", "dev.quorumlog.store..", "..transport.peer..")
        .check(product);
  }

  @Test
  void kafkasClassesStayInTheKafkaListenerAndTheMirrorsSource() {
    noClasses()
        .that()
        .resideOutsideOfPackages("..broker.transport.kafka..", "..admin.mirror.source..")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("org.apache.kafka..")
        .check(product);
  }

  @Test
  void rocksDbStaysInTheStore() {
    noClasses()
        .that()
        .resideOutsideOfPackage("dev.quorumlog.store..")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("org.rocksdb..")
        .check(product);
  }

  @Test
  void onlyTheOfflineCommandsAndTheReadersOfTypedTextTouchTheBrokersCode() {
    noClasses()
        .that()
        .resideOutsideOfPackage("dev.quorumlog.broker..")
        .and()
        .resideOutsideOfPackage("..admin.node..")
        .and()
        .doNotHaveSimpleName("BrokerRehearse")
        .and()
        .doNotHaveSimpleName("CommandConfig")
        .and()
        .doNotHaveSimpleName("Hints")
        .and()
        .doNotHaveFullyQualifiedName("dev.quorumlog.admin.copy.Defaults")
        .and()
        .doNotHaveFullyQualifiedName("dev.quorumlog.admin.mirror.source.Fetcher")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("dev.quorumlog.broker..")
        .check(product);
  }

  private static void forbidInPurePackages(Pattern targets) {
    noClasses()
        .that()
        .resideInAnyPackage(PURE)
        .should()
        .accessTargetWhere(
            describe(
                "the target is forbidden",
                (JavaAccess<?> access) ->
                    targets.matcher(access.getTarget().getFullName()).matches()))
        .check(product);
  }
}
