# A Nix package of ./cmd/server, built under the policy, for callPackage.
# Nix's first attempts print the values of the empty hashes.
{ buildGo126Module, fetchFromGitHub }:

let
  mlpolicy = buildGo126Module {
    name = "mlpolicy";
    src = fetchFromGitHub {
      owner = "mlpolicy";
      repo = "mlpolicy";
      rev = "main"; # put a commit here
      hash = "";
    };
    vendorHash = "";
    subPackages = [ "cmd/mlpolicy" ];
    doCheck = false;
  };
in
buildGo126Module {
  name = "server";
  src = ./.;
  vendorHash = "";
  subPackages = [ "cmd/server" ];
  ldflags = [ "-s" "-w" ];

  nativeBuildInputs = [ mlpolicy ];
  preBuild = ''
    export GOFLAGS="$GOFLAGS '-toolexec=mlpolicy toolexec'"
  '';
}
